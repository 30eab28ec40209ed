def test_an_unknown_address_is_explained(log_in, browse):
    assert log_in("viewer").get("/api/nothing").json() == {
        "detail": "There is nothing at this address."
    }
    page = browse("viewer")
    page.goto("/nothing")
    assert page.inner_text("h1") == "Not found"
    page.audit("not-found")

import json
import re


def test_an_unknown_address_is_explained_to_people_and_to_programs(log_in):
    client, message = log_in("viewer"), "There is nothing at this address."
    assert client.get("/api/nothing").json() == {"detail": message}
    assert f'<p role="alert">{message}</p>' in client.get("/nothing").text


def test_the_description_covers_the_api_alone_and_is_whole(log_in):
    described = log_in("viewer", token=True).get("/api/openapi.json").json()
    assert {"/api/me", "/api/status", "/api/audit"} <= described["paths"].keys()
    assert all(path.startswith("/api/") for path in described["paths"])
    named = set(re.findall(r'"#/components/schemas/(.+?)"', json.dumps(described)))
    assert named <= described["components"]["schemas"].keys()
    assert described["components"]["securitySchemes"]["token"]["scheme"] == "bearer"

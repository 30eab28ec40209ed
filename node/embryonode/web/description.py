"""The OpenAPI description of everything under /api/."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.openapi.utils import get_openapi
from fastapi.routing import iter_route_contexts

router = APIRouter(include_in_schema=False)
_FAILURE = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}


@router.get("/api/openapi.json")
def describe(request: Request) -> dict[str, Any]:
    app = request.app
    described = get_openapi(
        title=app.title,
        version=app.version,
        description="For research use. `embryonode users token` makes a token. It has its "
        "account's roles and blind mode. A failure is 4xx, with a sentence in `detail`.",
        routes=[r for r in iter_route_contexts(app.routes) if str(r.path).startswith("/api/")],
    )
    components = described.setdefault("components", {})
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    components["schemas"] |= {"HTTPValidationError": _FAILURE}  # As web/errors.py words it.
    components["schemas"].pop("ValidationError", None)
    return described | {"security": [{"token": []}]}

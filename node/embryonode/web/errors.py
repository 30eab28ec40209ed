"""Failures as a page, or as `{"detail": ...}` for the API and for scripts."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from embryonode.errors import EmbryonodeError
from embryonode.web.templating import Renderer


def wants_a_page(request: Request) -> bool:
    """Whether a person is going there, as against a script or an image element."""
    return (
        not request.scope["path"].startswith(("/api/", "/dicomweb/"))
        and request.headers.get("sec-fetch-dest", "document") == "document"
        # For a browser that does not send the header above.
        and not request.headers.get("accept", "").startswith(("application/json", "image/"))
        and "hx-request" not in request.headers
    )


def failure(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    response: Response
    if wants_a_page(request):
        title = HTTPStatus(status).phrase.capitalize() if status in (404, 500) else "Not done"
        response = Renderer(request)("failure.html", status, heading=title, message=message)
    else:
        response = JSONResponse({"detail": message}, status)
    response.headers.update(headers or {})
    return response


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        plain = error.detail == HTTPStatus.NOT_FOUND.phrase
        message = "There is nothing at this address." if plain else error.detail
        return failure(request, error.status_code, message, error.headers)

    @app.exception_handler(EmbryonodeError)
    async def mendable(request: Request, error: EmbryonodeError) -> Response:
        return failure(request, 422, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = error.errors()[:10]
        if any(fault["loc"][0] == "path" for fault in faults):
            return await refused(request, HTTPException(404))
        told = (
            f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: "
            f"{fault['msg'].removeprefix('Value error, ').rstrip('.')}."
            for fault in faults
        )
        return failure(request, 422, " ".join(told))

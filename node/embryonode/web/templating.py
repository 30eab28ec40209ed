"""Renders web/templates, with every value escaped.

A template also sees `request`, `user` (None before login), `csrf_token`, `zone` and `wording`. A
form that posts holds `{{ csrf_field }}`, and `{{ instant | when }}` gives a time in that zone.
"""

from datetime import datetime

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from embryonode.domain import wording
from embryonode.web.access.visit import console_of, visit_of

environment = jinja2.Environment(
    loader=jinja2.PackageLoader("embryonode.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


@jinja2.pass_context
def _when(context: Context, instant: datetime, form: str = "%Y-%m-%d %H:%M") -> str:
    return instant.astimezone(context["zone"]).strftime(form)


environment.filters["when"] = _when
environment.globals["wording"] = wording


class Renderer:
    def __init__(self, request: Request) -> None:
        self._request = request

    def __call__(self, template: str, /, status_code: int = 200, **values: object) -> HTMLResponse:
        visit = visit_of(self._request)
        field = Markup('<input type="hidden" name="csrf_token" value="{}">')
        shared = {
            "request": self._request,
            "user": visit.credential and visit.credential.account,
            "csrf_token": visit.csrf_token,
            "csrf_field": field.format(visit.csrf_token),
            "zone": console_of(self._request).config.time_zone,
        }
        return HTMLResponse(environment.get_template(template).render(shared | values), status_code)

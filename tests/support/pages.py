"""A page's forms as a browser would send them, for tests that need no script."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin

from django.test import Client


@dataclass
class Button:
    """Pressing it again sends the same, as a double click or a reload does."""

    client: Client
    page: str
    action: str
    fields: dict

    def press(self, follow=True, **typed):
        headers = {"Referer": f"http://testserver{self.page}"}
        given = {name: value for name, value in (self.fields | typed).items() if value is not None}
        return self.client.post(self.action, given, follow=follow, headers=headers)


@dataclass
class _Control:
    tag: str
    attributes: dict
    form: dict | None
    text: str = ""
    options: list = field(default_factory=list)


class _Controls(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.controls, self._form, self._open = {}, [], None, None

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        if tag == "form":
            self._form = self.forms[attributes.get("id")] = attributes
        elif tag in ("input", "textarea", "select", "button"):
            self.controls.append(_Control(tag, attributes, self._form))
            self._open = None if tag == "input" else self.controls[-1]
        elif tag == "option" and self._open:
            self._open.options.insert(
                0 if "selected" in attributes else len(self._open.options), attributes["value"]
            )

    def handle_endtag(self, tag):
        self._form = None if tag == "form" else self._form
        self._open = None if self._open and tag == self._open.tag else self._open

    def handle_data(self, text):
        if self._open:
            self._open.text += text

    def form_of(self, control):
        return self.forms[control.attributes["form"]] if "form" in control.attributes else control.form


def button(response, label, number=0):
    """The button of a page whose text starts so, with its form as the page filled it in."""
    parsed = _Controls()
    parsed.feed(response.text)
    chosen = [one for one in parsed.controls if one.tag == "button" and one.text.strip().startswith(label)][
        number
    ]
    form, fields = parsed.form_of(chosen), {}
    for one in parsed.controls:
        kind, name = one.attributes.get("type"), one.attributes.get("name")
        is_unticked = kind == "checkbox" and "checked" not in one.attributes
        is_left_out = (
            is_unticked
            or kind == "file"
            or "disabled" in one.attributes
            or (one.tag == "button" and one is not chosen)
        )
        if name and parsed.form_of(one) is form and not is_left_out:
            values = {"textarea": one.text.removeprefix("\n"), "select": next(iter(one.options), "")}
            value = values.get(one.tag, one.attributes.get("value", "on" if kind == "checkbox" else ""))
            fields.setdefault(name, []).append(value)
    page = response.wsgi_request.get_full_path()
    action = urljoin(page, chosen.attributes.get("formaction") or form.get("action", "")).partition("#")[0]
    return Button(response.client, page, action, fields)

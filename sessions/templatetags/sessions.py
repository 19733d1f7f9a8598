from django import template

from sessions.core.readers import FORMATS

register = template.Library()


@register.filter
def source_label(name: str) -> str:
    return FORMATS[name].label if name in FORMATS else name or "Written"

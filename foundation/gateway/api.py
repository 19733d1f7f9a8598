from django.http import HttpRequest
from ninja import File, Query, Router, Status, UploadedFile
from typing_extensions import TypedDict

from foundation.gateway import catalogue, ledger, price_list, prices, spend
from foundation.gateway.shapes import CallOut, NewPriceOut, PriceOut, SpendOut, call_out, price_out
from foundation.paging import Listing
from foundation.web.api import Paging
from foundation.web.requests import actor_of

router = Router(tags=["spend"])


@router.get("/spend", response=SpendOut)
def show_spend(request: HttpRequest, month: str | None = None) -> SpendOut:
    return spend.summarise_spend(month)


@router.get("/calls", response=Listing[CallOut])
def list_calls(request: HttpRequest, paging: Query[Paging]) -> Listing[CallOut]:
    return paging.take(ledger.list_calls()).listing(call_out)


@router.post("/calls/{call_id}/resolve", response=CallOut)
def resolve_call(request: HttpRequest, call_id: int, body: ledger.ResolutionIn) -> CallOut:
    """Record what a call really cost.

    `usd` is the true amount. For a call that is settled already, it adds a correction, which is returned.
    """
    return call_out(ledger.resolve_call(actor=actor_of(request), call_id=call_id, **dict(body)))


@router.get("/prices", response=Listing[PriceOut])
def list_prices(request: HttpRequest, paging: Query[Paging]) -> Listing[PriceOut]:
    return paging.take(prices.list_prices()).listing(price_out)


@router.put("/prices", response=NewPriceOut)
def set_price(request: HttpRequest, body: prices.PriceIn) -> NewPriceOut:
    price = prices.set_price(actor=actor_of(request), price=body)
    return {**price_out(price), "warning": prices.doubt_name(price.model)}


@router.delete("/prices", response={204: None})
def remove_price(request: HttpRequest, model: str) -> Status[None]:
    prices.remove_price(actor=actor_of(request), model=model)
    return Status(204, None)


@router.post("/prices/update", response=price_list.UpdateOut)
def fetch_price_list(request: HttpRequest) -> price_list.UpdateOut:
    """Download the newest list prices from the makers of genai-prices, which is free."""
    return price_list.update_list(actor=actor_of(request), data=None)


@router.post("/prices/update/file", response=price_list.UpdateOut)
def upload_price_list(request: HttpRequest, file: File[UploadedFile]) -> price_list.UpdateOut:
    """Take the list prices from a JSON file in the form of genai-prices."""
    return price_list.update_list(actor=actor_of(request), data=file.read(price_list.MAX_BYTES + 1))


class RefreshOut(TypedDict):
    problems: list[str]


@router.get("/models", response=Listing[catalogue.ModelOut])
def list_models(request: HttpRequest) -> Listing[catalogue.ModelOut]:
    return {"items": [catalogue.model_out(name) for name in catalogue.list_models()], "next": None}


@router.put("/models", response=catalogue.ModelOut)
def set_model(request: HttpRequest, body: catalogue.FactsIn) -> catalogue.ModelOut:
    """Set a model's window, longest reply and efforts, in place of all that was set for it before."""
    return catalogue.set_facts(actor=actor_of(request), facts=body)


@router.post("/models/refresh", response=RefreshOut)
def refresh_models(request: HttpRequest) -> RefreshOut:
    """Ask each provider that is set up for its list of models, which is free."""
    return {"problems": catalogue.refresh_models(actor=actor_of(request))}

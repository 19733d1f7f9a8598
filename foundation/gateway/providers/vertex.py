"""Claude on Google's Vertex AI."""

import os
from decimal import Decimal
from typing import Any

from foundation.gateway.providers._cloud import CloudApi
from foundation.gateway.providers.anthropic import REGIONAL, read_generation


class Vertex(CloudApi):
    prefix, label, catalogue = "vertex:", "Vertex AI", "google"
    credentials, address = "Google's application default credentials", "CLOUD_ML_REGION"
    needs_module, needs_variables = "google.auth", (("CLOUD_ML_REGION",), ("ANTHROPIC_VERTEX_PROJECT_ID",))

    def connect(self, **options: Any) -> Any:
        import anthropic

        return anthropic.AnthropicVertex(**options)

    def find_factors(self, model: str) -> tuple[Decimal, Decimal]:
        """Return the usual and the highest multiplier of the list price.

        The list has the global endpoint's prices.
        """
        is_regional = os.environ.get("CLOUD_ML_REGION", "").strip() != "global"
        return REGIONAL if is_regional and read_generation(model)[1] >= (4, 5) else Decimal(1), Decimal(1)


PROVIDER = Vertex()

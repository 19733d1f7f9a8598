"""Claude on Amazon Bedrock. A regional id has a list price of its own."""

from typing import Any

from foundation.gateway.messages import Request
from foundation.gateway.providers._cloud import CloudApi


class Bedrock(CloudApi):
    prefix, label, catalogue = "bedrock:", "Amazon Bedrock", "aws"
    credentials, address = "the AWS credentials", "AWS_REGION"
    needs_module, needs_variables = "boto3", (("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),)

    def connect(self, **options: Any) -> Any:
        import anthropic

        return anthropic.AnthropicBedrock(**options)

    def encode(self, request: Request) -> dict[str, Any]:
        return {name: value for name, value in super().encode(request).items() if name != "stream"}


PROVIDER = Bedrock()

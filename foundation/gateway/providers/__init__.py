"""One module for each protocol, with its `PROVIDER`. Only these know a wire format or import an SDK."""

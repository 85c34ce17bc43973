"""A web page, an HTTP API, an OpenAI-compatible endpoint and MCP: thin shells over the facade. Start at `app.py`."""

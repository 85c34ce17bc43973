"""Which stage lost the evidence that was expected? `locating` looks before retrieval, and `funnel` from there on."""

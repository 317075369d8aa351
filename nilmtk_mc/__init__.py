"""Multi-chain energy disaggregation for NILMTK."""

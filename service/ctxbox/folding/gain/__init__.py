"""The estimate of what folding kept out of model requests. docs/dashboard.md gives the method."""

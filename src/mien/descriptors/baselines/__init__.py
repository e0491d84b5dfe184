"""The descriptors that SLBFLE is compared and combined with. `estimators` holds their transformers."""

"""Fine-tuning of the models in a release."""

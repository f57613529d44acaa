"""The complete electrode model, and classical difference imaging."""

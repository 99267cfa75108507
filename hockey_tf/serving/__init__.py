"""SavedModel export, and predictors that call an export's signatures."""

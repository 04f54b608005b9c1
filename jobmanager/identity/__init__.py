"""Who a caller is, whether the site accepts them, and as which account their jobs run."""

"""Optional learned helpers. Nothing else imports this package at load time."""

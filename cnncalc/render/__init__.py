"""Results as text: tables, diagnostics and machine formats."""

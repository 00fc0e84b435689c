"""The panel window and the tray icon. They use only the public API."""

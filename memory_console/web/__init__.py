"""What stands between the web server and Django, so that no client or tenant stalls the rest."""

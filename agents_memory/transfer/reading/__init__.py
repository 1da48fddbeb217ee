"""From a file, a folder or a zip to a stream of records. Nothing here stores anything."""

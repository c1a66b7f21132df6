"""Wikipedia, or another MediaWiki, as a source of evidence."""

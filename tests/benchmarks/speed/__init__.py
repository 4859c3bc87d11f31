"""groundwire beside its peers, and through each of its interfaces."""

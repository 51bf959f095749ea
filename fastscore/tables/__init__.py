"""Tables as people have them, made into ordinary wide ones: filtered, gathered and joined to outcomes."""

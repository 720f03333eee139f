"""What each module does to a scene, without Qt, for its panel and for scripts."""

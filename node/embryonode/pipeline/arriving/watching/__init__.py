"""Takes what incubators export into watched folders."""

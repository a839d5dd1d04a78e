"""How far a job got with a command or an app, as `traffic` tells it for a server."""

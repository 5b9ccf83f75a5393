"""Where digline meets an application's HTTP clients, sockets and executors."""

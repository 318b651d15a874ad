"""Prints the server's word."""

import socket

client = socket.socket(socket.AF_UNIX)
client.connect("/run/word.sock")
print(client.recv(100).decode().strip())

"""Constants of nature."""

GRAVITY = 9.81

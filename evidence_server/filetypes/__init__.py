"""What kind of file a name or some bytes show: a credential, media, a language or an encoding."""

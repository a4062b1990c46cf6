"""One made-up secret of each kind, in its usual place. Each holds `MARKER`."""

import base64

MARKER = "Zq7marker"


def secret_lines(chance):
    def word(length):
        return MARKER + "".join(chance.choices("abcXYZ0123", k=length - len(MARKER)))

    key = MARKER + base64.b64encode(chance.randbytes(60)).decode()
    return [
        f"client(ghp_{word(36)})",
        f"jwt = eyJhbGciOiJIUzI1NiJ9.eyJ{word(20)}.{word(43)}",
        f"url = 'postgres://me:{word(12)}@db/app'",
        f'smtp_password = "{word(10)}"',
        f"curl -H 'Authorization: Bearer {word(20)}'",
        f"mysql --password={word(12)} -u me",
        f"-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----",
    ]

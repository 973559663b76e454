"""Patterns that detect a column of passwords or tokens. Such a column is never shown."""

HEADER = (
    r"pass(?:word|wort|phrase|code|wd)|kennwort|mot\W*de\W*passe|contrase[nñ]a|wachtwoord|has[lł]o|пароль|パスワード|密码|"
    r"token|secrets?(?![a-z])|credential|(?:api|access|private|session|auth)\W*key|(?<![a-z])(?:pwd?|pass|senha|otp|cvv|cvc)(?![a-z])"
)
"""Searched for in the header, after lower-casing it and replacing `_` with a space."""
VALUE = r"\$(?:2[abxy]|argon2\w*|scrypt|[156y])\$.+|pbkdf2\S{20,}|(?:Bearer )?eyJ[\w-]+\.[\w-]+\.[\w-]*"
"""Hashed passwords and JSON Web Tokens, whatever their header."""

"""A client certificate and its key, which the proxy shows to a target in the sandbox's place."""

import secrets
import ssl
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, pkcs12

from prelude import storage
from prelude.errors import UsageError

MAX_BYTES = 1024 * 1024


@dataclass(frozen=True)
class ClientCertificate:
    pem: bytes = field(repr=False)
    """The chain, and the key under `passphrase`, since OpenSSL loads only from a file."""
    passphrase: bytes = field(repr=False)

    @classmethod
    def read(cls, variable: str, environ: Mapping[str, str]) -> Self:
        """The variable holds a file's path, or the PEM text itself."""
        if not (value := environ.get(variable, "").strip()):
            raise UsageError(f"The scope declares a client certificate. Set {variable} to its file's path.")
        if "-----BEGIN" in value:
            content = value.encode()
        elif Path(value).is_absolute():
            content = storage.read(Path(value), MAX_BYTES)
        else:
            raise UsageError(f"{variable} names no file. Set it to the path of a PEM or PKCS#12 file.")
        given = environ.get(f"{variable}_PASSPHRASE", "").rstrip("\r\n").encode() or None
        try:
            if b"-----BEGIN" in content:
                key = serialization.load_pem_private_key(content, given if b"ENCRYPTED" in content else None)
                chain = x509.load_pem_x509_certificates(content)
            else:
                found, own, others = pkcs12.load_key_and_certificates(content, given)
                if not (found and own):
                    raise ValueError
                key, chain = found, [own, *others]
            chain.sort(key=lambda each: each.public_key() != key.public_key())
            if chain[0].public_key() != key.public_key():
                raise ValueError
        except (ValueError, TypeError, UnsupportedAlgorithm) as error:
            raise UsageError(
                f"{variable} must hold both a certificate and its key, as PEM or PKCS#12. "
                f"If the key is encrypted, set {variable}_PASSPHRASE."
            ) from error
        passphrase = secrets.token_hex(32).encode()
        locked = serialization.BestAvailableEncryption(passphrase)
        pem = b"".join(each.public_bytes(Encoding.PEM) for each in chain)
        certificate = cls(pem + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, locked), passphrase)
        try:
            certificate.load_into(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        except ssl.SSLError as error:
            raise UsageError(
                f"OpenSSL will not use the certificate in {variable}: {error.reason}."
            ) from error
        return certificate

    def load_into(self, context: ssl.SSLContext) -> None:
        with tempfile.NamedTemporaryFile() as file:
            file.write(self.pem)
            file.flush()
            context.load_cert_chain(file.name, password=self.passphrase)

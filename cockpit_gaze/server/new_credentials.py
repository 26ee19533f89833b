"""Makes a key, a self-signed certificate and a token."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from cockpit_gaze.api.access import CERTIFICATE, KEY, SERVER_NAME, TOKEN, new_token
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import filling, make_private_folder, write_private

LIFETIME = timedelta(days=3650)


def make_credentials(folder: Path) -> None:
    """The server's files go into `folder`, and the two that a client needs into `folder/client` as well."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise GazeError(
            f"{folder}: exists already, and new credentials would lock its clients out; choose another --out"
        )
    key = ec.generate_private_key(ec.SECP256R1())
    shared = {CERTIFICATE: _certificate(key).public_bytes(Encoding.PEM), TOKEN: new_token().encode()}
    with filling(folder):  # half a set would be of no use, and would block the next try
        for place in (folder, folder / "client"):
            make_private_folder(place, exist_ok=True)
            for name, content in shared.items():
                write_private(place / name, content)
        write_private(folder / KEY, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))


def _certificate(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    name, now = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, SERVER_NAME)]), datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))  # an offline lab's clocks are often off
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )

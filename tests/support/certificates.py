"""A company's CA, and a server certificate that it signed."""

import subprocess


def issue(folder, address):
    """Writes ca.pem, cert.pem and key.pem."""
    kind = "IP" if address[0].isdigit() else "DNS"
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for options in (
        "-subj /CN=CA -keyout ca.key -out ca.pem",
        f"-subj /CN=server -addext subjectAltName={kind}:{address} -addext basicConstraints=CA:FALSE"
        " -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem",
    ):
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)
    return folder


def self_signed(folder):
    """Writes tls.crt and tls.key, as the chart's Secret for peers has them."""
    folder.mkdir(parents=True, exist_ok=True)
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=peers"
    subprocess.run(
        [*command.split(), "-keyout", "tls.key", "-out", "tls.crt"], cwd=folder, check=True, capture_output=True
    )
    return folder

"""SASL logins with a password or a token. test_kerberos.py has Kerberos."""

import base64
import json
import time

import pytest

from components import kafka


def unsigned_token(expires_in):
    parts = [{"alg": "none"}, {"sub": kafka.USER, "iat": time.time() - 60, "exp": time.time() + expires_in}]
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


@pytest.mark.parametrize("mechanism", ["plain", "scram-sha-256", "scram-sha-512", "oauthbearer"])
def test_logins(job, mechanism):
    secret, right, wrong = job.folder / "secret", kafka.PASSWORD, "not-the-secret"
    sasl = {"username": kafka.USER, "password_file": str(secret)}
    if mechanism == "oauthbearer":
        sasl, right, wrong = {"token_file": str(secret)}, unsigned_token(3600), unsigned_token(-30)
    job.make_topics()
    job.send([1])
    job.kafka = {"brokers": [job.broker.login_address], "sasl": {"mechanism": mechanism} | sasl}
    secret.write_text(wrong)
    with job.run() as running:
        assert running.process.wait(30) == 1
        assert "refused" in running.log_tail() and wrong not in running.log_tail()
    secret.write_text(right)
    with job.run() as running:
        job.wait_for(running, [1])
        if mechanism == "scram-sha-512":
            time.sleep(3)  # the broker ends the session
            job.send([2])
            job.wait_for(running, [1, 2])

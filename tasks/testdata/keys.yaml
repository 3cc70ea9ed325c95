- shell: |
    cat >/opt/key.asc <<'END'
    -----BEGIN PGP PUBLIC KEY BLOCK-----

    mQENBGsunbUBCADdsV9ZwRcaxJ4ho0oQgmi6Red8QwBJw7rR33xLtwmvo3XJwSlf
    qBHUY/2o5MZP9ox7hXAx+z2rykFwfbM852GQyaguk5ik/NV1Ze7bSZobrI9c5RPi
    nDO9rNhzEgFem/US1+B7X8cSaNN1ILpjy79ZFfvjheXo7xpCplqAv5QDyrmZMS59
    qssv+1AnGXkNq2v0f2xC5QS65JhwYEBTjcZnQSEZ2RoE/1EpFhFNhl52J9Cpzpes
    TNc0K24t3bKHWRkxJWopavlVLkWqaCpspHoh78exKQRYLsKHGAd1OD9Z/WvLDVBM
    6RFYGle5avqY42C3fnOEqatJ8QhRZs0kd2Y9ABEBAAG0FFRlc3QgPHRAZXhhbXBs
    ZS5vcmc+iQFOBBMBCgA4FiEEiIpwBCjJGc4c4TWYfLSi+/A0uAQFAmsunbUCGwMF
    CwkIBwIGFQoJCAsCBBYCAwECHgECF4AACgkQfLSi+/A0uATNZAf/aRh7XEJzH4i3
    gLQCepeUYqlyVbG167PbzOeKgFBqbDPaXS1Rqc6EdBchljFymGTSRM7k6WTK6I0R
    a9OaXvbRCoolwqU5j1ZjQezio7kZJrbgZRg2s7pMxrU8dv+LERCbpOJ8aXlo/AOO
    VOL5eTKA6JI+EIji1PA2NtsJXHQGpGDGdnIHG0AbOzpVDx5cG+URy8kbE2i47T1Y
    XZzyZ2vzLGfn2J1xcTAYafTILwacD0NeDbL9If2IIWlL70FAXjumuGGmZAGuR+TO
    +SyiCHS9uvY1GH26hQw9gHb3klUuUqeM7KYxZmxtlqOD9FXgAxzqBBmwMlH4CEDb
    oZeZSu2R2g==
    =LDMi
    -----END PGP PUBLIC KEY BLOCK-----
    END
    rm -f /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/*
- {apt_key: {file: /opt/key.asc}, check_mode: true}
- apt_key: {file: /opt/key.asc}
- apt_key: {file: /opt/key.asc}
- apt_key: {id: "0xF034B804", url: "file:///opt/none"}
- apt_key: {id: 888A700428C919CE1CE135987CB4A2FBF034B804, file: /opt/key.asc, keyring: /etc/apt/trusted.gpg.d/site.gpg}
- apt_key: {id: 888A700428C919CE1CE135987CB4A2FBF034B804, keyring: /etc/apt/trusted.gpg.d/site.gpg, state: absent}
- apt_key: {id: 7CB4A2FBF034B804, state: absent}
- apt_key: {id: 7CB4A2FBF034B804, state: absent}
- apt_key: {data: nonsense}

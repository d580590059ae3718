//! Credential chains, token minting and live probes.

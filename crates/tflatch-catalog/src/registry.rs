//! The error codes of `tflatch-registry`. The server, its client and `explain` all read them here.

macro_rules! codes {
    ($($name:ident $id:literal $status:literal $step:literal $meaning:literal $fix:literal;)*) => {
        /// Why a request was refused. Its id never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code {
            $(#[doc = $meaning] $name,)*
        }

        impl Code {
            /// Every code, in the order of the steps.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The stable name in bodies and logs.
            pub fn id(self) -> &'static str {
                [$($id),*][self as usize]
            }

            /// The HTTP status.
            pub fn status(self) -> u16 {
                [$($status),*][self as usize]
            }

            /// The step that failed, such as `fetch` or `store`.
            pub fn step(self) -> &'static str {
                [$($step),*][self as usize]
            }

            /// What happened, in one sentence.
            pub fn meaning(self) -> &'static str {
                [$($meaning),*][self as usize]
            }

            /// The usual next step.
            pub fn fix(self) -> &'static str {
                [$($fix),*][self as usize]
            }
        }
    };
}

codes! {
    UnknownRoute "unknown-route" 404 "route" "The registry has no API at this path."
        "compare the path with the API in the registry's manual";
    WrongMethod "wrong-method" 405 "route" "The path does not accept this HTTP method."
        "use a method that the Allow header lists";

    KeyMissing "key-missing" 401 "authenticate" "No key was sent."
        "send a key in the X-API-Key header, or make it Terraform's token for this host";
    KeyUnknown "key-unknown" 401 "authenticate" "The key was revoked, is mistyped, or belongs to another registry."
        "copy the key again, or ask the registry's administrator for a new one";
    KeyExpired "key-expired" 401 "authenticate" "The key has expired."
        "ask the registry's administrator for a new key";
    LinkInvalid "link-invalid" 401 "authenticate" "A download link was changed, or has no signature."
        "request a new link from the download API, and use it unchanged";
    LinkExpired "link-expired" 401 "authenticate" "A download link has expired."
        "request a new link from the download API";
    KeyNotAllowed "key-not-allowed" 403 "authorize" "The key's namespace and policies do not allow this request."
        "use a key of that namespace, or one with a policy that allows this";

    MalformedJson "malformed-json" 400 "request" "The body is not JSON of the expected shape."
        "correct the body; inside a shell's single quotes, variables are not expanded";
    MalformedForm "malformed-form" 400 "request" "The body is not the expected multipart form."
        "send one archive with `curl -F module=@FILE`, or use `tflatch publish`";
    BodyIncomplete "body-incomplete" 400 "request" "The request body was incomplete, or arrived too slowly."
        "send it again, and look for a proxy's limit on size or time";
    BodyTooLarge "body-too-large" 413 "request" "The request body is larger than the limit."
        "send less, or raise the limit that the message names";
    InvalidName "invalid-name" 400 "request" "A name in the path is empty, or is not valid in Terraform."
        "use up to 64 letters, digits, `-` and `_`, with a letter or digit at each end";
    InvalidVersion "invalid-version" 400 "request" "The version is not a semantic version."
        "use three numbers with no `v`, such as 1.2.0 or 1.2.0-rc.1";
    InvalidField "invalid-field" 422 "request" "A field is missing, or has a value that cannot be used."
        "correct the field that the message names";
    NamespaceRequired "namespace-required" 400 "request" "Neither the path nor the key names a namespace."
        "put the namespace in the path, after `modules/` or `providers/`";

    UnknownNamespace "unknown-namespace" 404 "look-up" "The namespace does not exist."
        r#"check the name, or create it with `curl https://HOST/v1/api/authorities/ -H "X-API-Key: $ADMIN_KEY" -d '{"name": "NAMESPACE"}'`"#;
    NotFound "not-found" 404 "look-up" "The requested item does not exist."
        "check the names and the version; `GET /v1/api/artifacts/` lists what is published";
    NothingToRemove "nothing-to-remove" 400 "look-up" "The item to remove does not exist."
        "check the names and the version; nothing was removed";
    NamespaceExists "namespace-exists" 422 "look-up" "Another namespace has this name."
        "use the existing namespace, or choose another name; names are not case-sensitive";

    SourceUnsupported "source-unsupported" 422 "fetch" "The registry does not fetch this kind of URL."
        "use an https://, s3://, gcs:: or git::https:// URL, or upload the archive as a file";
    SourceAddressRefused "source-address-refused" 422 "fetch" "The source is at a private, loopback or link-local IP address."
        "start the registry with `--allow-fetch-from CIDR`, or upload the archive as a file";
    SourceBucketRefused "source-bucket-refused" 422 "fetch" "The object is not in a bucket that the registry is allowed to fetch from."
        "start the registry with `--allow-fetch-bucket URL`, or upload the archive as a file";
    SourceTooLarge "source-too-large" 422 "fetch" "The source is larger than the limit."
        "publish less, or raise the limit that the message names";
    SourceNotFound "source-not-found" 502 "fetch" "The source has no such file, repository or ref."
        "check the URL; a private source may give the same answer when `headers` lacks its token";
    SourceDenied "source-denied" 502 "fetch" "The source refused the registry."
        "put the source's token in `headers`, or renew the signed URL";
    SourceNoIdentity "source-no-identity" 502 "fetch" "The registry has no working identity in the source's cloud."
        "give the registry a cloud identity; `tflatch-registry doctor` shows the one it has";
    SourceUnreachable "source-unreachable" 502 "fetch" "The source could not be reached, or stopped responding."
        "check the URL, and that the registry's network and proxy can reach it";
    SourceFailed "source-failed" 502 "fetch" "The source returned an error, or closed the connection early."
        "try again, and check the source's health";

    ArchiveUnreadable "archive-unreadable" 422 "unpack" "The file is not an archive, or is damaged."
        "send a zip, tar, tar.gz, tar.bz2 or tar.xz file";
    ArchiveEscapes "archive-escapes" 422 "unpack" "A path or link in the archive leads outside it."
        "pack the files themselves, with paths relative to the module's folder";
    ArchiveTooLarge "archive-too-large" 422 "unpack" "The archive unpacks to too many bytes or entries."
        "leave out .terraform and build output, or raise the limit that the message names";
    NotAModule "not-a-module" 422 "unpack" "The archive, or its `//subdir`, holds no configuration."
        "pack the folder that holds the .tf files, or correct the `//subdir`";
    NotAProvider "not-a-provider" 422 "unpack" "The archive holds no provider."
        "put the program terraform-provider-NAME at the top of the zip file";
    ArchiveHoldsSecrets "archive-holds-secrets" 422 "unpack" "The archive holds state, a plan or a .env file."
        "remove the files that the message names, or use `tflatch publish`, which leaves them out";

    ChecksumMismatch "checksum-mismatch" 422 "verify" "A file does not have the checksum that was given or signed."
        "publish archives, a SHA256SUMS and a signature that come from the same build";
    SigningKeyMissing "signing-key-missing" 422 "verify" "The namespace lacks the GPG key that made the signature."
        "add the public key with `POST /v1/api/authorities/ID/keys`";
    SigningKeyInvalid "signing-key-invalid" 422 "verify" "The text is not a GPG public key that can be used."
        "send the output of `gpg --armor --export KEY` for an RSA, ECDSA or Ed25519 key";
    SignatureInvalid "signature-invalid" 422 "verify" "The signature does not cover this SHA256SUMS."
        "sign it again with `gpg --detach-sign SHA256SUMS`";

    StoreUnavailable "store-unavailable" 503 "store" "The store failed or could not be reached."
        "try again; `tflatch-registry doctor` tests the store";
    StoreDenied "store-denied" 503 "store" "The store refused the registry's identity."
        "let the registry's identity read, write and delete in the store";
    StoreNoIdentity "store-no-identity" 503 "store" "The registry has no working identity in the store's cloud."
        "give the registry a cloud identity; `tflatch-registry doctor` shows the one it has";
    ObjectMissing "object-missing" 503 "store" "The store lacks a file of a published version."
        "check that `--store` is where it was published; publishing the same files again restores it";
    ScratchFailed "scratch-failed" 503 "store" "The registry cannot write its temporary files."
        "give `--data-dir` free space, and let the registry write there";

    VersionConflict "version-conflict" 409 "record" "The version already exists with different content."
        "publish this content as a new version";
    DatabaseUnavailable "database-unavailable" 503 "record" "The database failed or could not be reached."
        "try again; `tflatch-registry doctor` tests the database";

    Busy "registry-busy" 503 "serve" "The registry has too many uploads in progress."
        "try again in a moment";
    Internal "registry-defect" 500 "serve" "The registry has a defect."
        "report it, with the log line that has this request id";
}

#[cfg(test)]
mod tests {
    use super::Code;

    #[test]
    fn different_content_is_the_only_conflict() {
        let conflicts = Code::ALL.iter().filter(|code| code.status() == 409);
        assert_eq!(conflicts.collect::<Vec<_>>(), [&Code::VersionConflict]);
    }
}

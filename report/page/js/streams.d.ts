// Browsers have had this since 2023; Debian 12's TypeScript does not know it.
declare var DecompressionStream: { new (format: "gzip"): ReadableWritablePair<Uint8Array, Uint8Array> };

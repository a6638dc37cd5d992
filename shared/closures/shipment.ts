/** The packages that a submitted job brings. Executors lay them out under one folder as the submitter has them. */
export interface Shipment {
  /** The submitter's, for which any addons were installed. */
  platform: string;
  packages: ShippedPackage[];
  /** Where a package manager linked a package instead of copying it. */
  links: { path: string; target: string }[];
}

export interface ShippedPackage {
  /** Its absolute path on the submitter. */
  folder: string;
  name: string;
  version?: string;
  /** It has a native addon, or an optional dependency that has. */
  isNative: boolean;
  /** A 32-bit length, that much JSON listing `ShippedFile`s, and then their contents in order. */
  blobId: string;
}

export interface ShippedFile {
  /** Inside the package's folder. */
  path: string;
  size: number;
  isExecutable: boolean;
}

export const LENGTH_BYTES = 4;

export const PLATFORM = `${process.platform}-${process.arch}, Node ${process.versions.node.split(".")[0]}`;

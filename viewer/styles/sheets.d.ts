// esbuild bundles these, and they export nothing.
declare module "*.css";

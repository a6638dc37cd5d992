export { CroupierError } from "./shared/errors.js";

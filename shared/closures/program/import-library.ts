/** A real `import()`. It is a bundle of its own, because code that starts from V8's cache cannot make one. */
export const importModule = (url: string): Promise<unknown> => import(url);

/** Whether Kubernetes accepts `name` for a namespace. */
export function isNamespaceName(name: unknown): name is string {
  return typeof name === 'string' && /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(name);
}

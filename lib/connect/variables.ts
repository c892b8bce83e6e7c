// A .env file, a Kubernetes manifest or a shell may leave a reference to a variable as it is.

/** `${NAME}`, `${{ NAME }}`, `$(NAME)`, or `$NAME` or `%NAME%` at the start of a part of a URL. */
const VARIABLE =
  /\$\{\{? ?[a-z_][\w.]* ?\}{0,2}|\$\([a-z_]\w*\)|(?<=^|[/:=])(?:\$[a-z_]\w*|%[a-z_]\w{2,}%)/i;

/** The first reference to a variable in `text`, as it is written there. */
export function variableIn(text: string): string | undefined {
  const found = VARIABLE.exec(text)?.[0];
  // The match stops before a default value, as in ${URL:-postgres://...}, which may be secret.
  return found?.startsWith('${') && !found.endsWith('}') ? `${found}...}` : found;
}

/** The end of a message that begins with what holds `variable`. */
export function notExpanded(variable: string): string {
  return (
    `${variable}, a variable that was not replaced by its value. Write the value itself. ` +
    'Or, for ${NAME} in a .env file, pass expandVariables: true to ConfigModule.forRoot().'
  );
}

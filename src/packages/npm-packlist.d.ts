// The published types would bring in those of all npm.
declare module "npm-packlist" {
  export default function packlist(
    tree: { path: string; package: object; isProjectRoot: boolean },
    options: { prefix?: string; workspaces: string[] },
  ): Promise<string[]>;
}

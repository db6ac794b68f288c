from neurocompile.cli import main

raise SystemExit(main())

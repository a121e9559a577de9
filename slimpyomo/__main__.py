from slimpyomo.cli import main

raise SystemExit(main())

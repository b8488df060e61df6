// The paced frame loop. The render thread is in common/loops.pas, and the logic thread in logic.pas.
program pacing;

{$MODE OBJFPC}{$H+}

uses
  {$IFDEF UNIX}cthreads,{$ENDIF} SysUtils, kakan_typed, sample, window, loops, controls, logic;

const
  Flags: array[0..4] of TFlag = (
    (Name: '--cpu-load'; Argument: 'MS'; Help: 'add this much skippable work to each frame'),
    (Name: '--gpu-load'; Argument: 'N'; Help: 'add an aurora of N layers to the sky'),
    (Name: '--stall-at'; Argument: 'FRAME'; Help: 'stall logic before this frame, counted from 1'),
    (Name: '--stall-ms'; Argument: 'N'; Help: 'how long a stall lasts (2000)'),
    (Name: '--trace'; Argument: 'FILE'; Help: 'save each frame''s times for Perfetto'));

// An empty path ends the file.
procedure Trace(const Path: string);
begin
  try
    if Path <> '' then Context.TraceFrame(Path) else if HasFlag('--trace') then Context.TraceFrame;
  except
    on Error: EKError do Fail('--trace: ' + Error.Message);
  end;
end;

procedure Run;
var
  Stats: TKStats;
  Timing: TKTiming;
begin
  OpenWindow(HasFlag('--trace'));
  if (Options.Frames <> 0) and (StallAt > Options.Frames) then
    Fail(Format('--stall-at %s is after the last frame; raise --frames', [FlagText('--stall-at')]));
  Trace(FlagText('--trace'));
  Context.SetOverlay([kOverlayGraph]);
  RunLoops(@Load, @RunLogic, @Unload);
  Trace('');
  Stats := Context.GetStats;
  Timing := Context.GetFrameTiming(0);
  Finish(Context, Format(
    ', "replayed_frames": %d, "blue_screen_frames": %d, "skipped_jobs": %d, ' +
    '"missed_frames": %d, "scale": %.3f',
    [Stats.ReplayedFrames, Stats.BlueScreenFrames, Stats.SkippedJobs, Stats.MissedFrames,
      Timing.Scale]));
end;

begin
  ParseFlags('kakan-pacing',
    'keeps its frames on time under load. The arrows change the load, and Space stalls logic.', Flags);
  ReadControlFlags;
  RunSample(@Run);
end.

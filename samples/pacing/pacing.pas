// The paced frame loop. The render thread is in common/loops.pas, and the logic thread in logic.pas.
program pacing;

{$MODE OBJFPC}{$H+}

uses
  {$IFDEF UNIX}cthreads,{$ENDIF} SysUtils, kakan, sample, window, loops, controls, logic;

const
  Flags: array[0..4] of TFlag = (
    (Name: '--cpu-load'; Argument: 'MS'; Help: 'add this much skippable work to each frame'),
    (Name: '--gpu-load'; Argument: 'N'; Help: 'add an aurora of N layers to the sky'),
    (Name: '--stall-at'; Argument: 'FRAME'; Help: 'stall logic before this frame, counted from 1'),
    (Name: '--stall-ms'; Argument: 'N'; Help: 'how long a stall lasts (2000)'),
    (Name: '--trace'; Argument: 'FILE'; Help: 'save each frame''s times for Perfetto'));

// Nil ends the file.
procedure Trace(Path: PAnsiChar);
begin
  if HasFlag('--trace') and (kakan_frame_trace(Context, Path) <> KAKAN_OK) then
    Fail('--trace: ' + kakan_error_message());
end;

procedure Run;
var
  Stats: TKakanStats;
  Timing: TKakanTiming;
begin
  OpenWindow(HasFlag('--trace'));
  if (Options.Frames <> 0) and (StallAt > Options.Frames) then
    Fail(Format('--stall-at %s is after the last frame; raise --frames', [FlagText('--stall-at')]));
  Trace(PAnsiChar(FlagText('--trace')));
  KakanCheck(kakan_context_set_overlay(Context, KAKAN_OVERLAY_GRAPH));
  RunLoops(@Load, @RunLogic, @Unload);
  Trace(nil);
  Stats := ContextStats(Context);
  KakanInit(Timing, SizeOf(Timing));
  KakanCheck(kakan_frame_get_timing(Context, 0, @Timing));
  Finish(Context, Format(
    ', "replayed_frames": %d, "blue_screen_frames": %d, "skipped_jobs": %d, ' +
    '"missed_frames": %d, "scale": %.3f',
    [Stats.replayed_frames, Stats.blue_screen_frames, Stats.skipped_jobs, Stats.missed_frames,
      Timing.scale]));
end;

begin
  ParseFlags('kakan-pacing',
    'keeps its frames on time under load. The arrows change the load, and Space stalls logic.', Flags);
  ReadControlFlags;
  RunSample(@Run);
end.
